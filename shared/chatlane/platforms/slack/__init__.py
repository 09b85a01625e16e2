def create(env: object, state: object) -> None:
    return None
