-- Deletes the files that no message waits with, and the oldest others if the cap has been lowered.
--- use features/media/lib
media.release_orphans()
return answer(media.make_space(args.cap_bytes))
