-- Adds a line to a hosted chat's transcript, once for each event. The contents of its files are
-- ARGV[3] onwards. A full Redis refuses it, unless it `drains` work.
--
-- Whether it was new.
--- use db/once
--- use chats/lib
--- use features/media/lib
--- use features/transcripts/lib
if once.seen(args.event) then
  return answer(false)
end
if args.drains then
  even_when_full()
end
for i, file in ipairs(args.files or {}) do
  media.add(file, { user = args.channel, data = ARGV[2 + i] }, args.cap_bytes)
end
transcripts.add(args.channel, args.line)
once.mark(args.event)
chats.note_user(args.channel, args.channel, args.keep_ms)
return answer(true)
