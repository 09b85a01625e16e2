from tests.discord import stories


class TestCatchingUp(stories.CatchingUp):
    pass


class TestPreviews(stories.Previews):
    pass


class TestEndToEnd(stories.EndToEnd):
    pass
