-- What a claim brings a worker that knows nothing of the chat. Writes nothing.
--- use features/history/lib
return answer(history.claimed(args.channel))
