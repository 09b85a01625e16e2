"""The steps that span features: accept, claim, commit, send, stop and forget."""
