async def test_piped_lines_are_answered_in_order(deployment, model):
    status, output = await deployment.run("chat", stdin="\ufeffone\r\n\r\n/new\ntwo")
    assert status == 0
    assert output.splitlines()[::2] == ["You said: one", "You said: two"]
    assert model.requests[1].messages == [("user", "two")]


async def test_with_no_settings_echo_answers_on_the_embedded_redis(deployment):
    deployment.env = {"CHATLANE_DATA_DIR": deployment.env["CHATLANE_DATA_DIR"]}
    status, output = await deployment.run("run", "--or-chat", stdin="hello there\n")
    assert status == 0
    assert "hello there" in output
    assert "not a language model" in output


async def test_an_unreachable_model_fails_the_run_but_not_the_next(deployment, model):
    await model.go_down()
    status, output = await deployment.run("chat", stdin="one\ntwo\n")
    assert status == 1
    assert "OPENAI_BASE_URL" in output

    await model.come_up()
    assert await deployment.run("chat", stdin="three\n") == (0, "You said: three\n")


async def test_two_terminals_get_their_own_answers(deployment, model):
    slow = model.will_hang(when="first")
    first = await deployment.start("chat", stdin="first\n")
    await slow.started
    assert await deployment.run("chat", stdin="second\n") == (0, "You said: second\n")
    slow.release("The first answer.")
    assert (await first.exit_status(), first.output) == (0, "The first answer.\n")


async def test_a_model_cannot_send_control_codes_to_the_terminal(deployment, model):
    model.will_say("\x1b]0;title\x07text")
    _, output = await deployment.run("chat", stdin="hello\n")
    assert output == "\ufffd]0;title\ufffdtext\n"
