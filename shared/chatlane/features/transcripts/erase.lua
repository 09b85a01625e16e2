-- Erases a user's transcript. A hosted chat's channel id is its user's id.
--- use features/transcripts/lib
transcripts.clear(args.user)
return answer(true)
