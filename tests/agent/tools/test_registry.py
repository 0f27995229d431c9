"""The registry lists the tools of every package, and names a package that is broken."""


def test_the_registry_lists_every_tool_and_a_broken_plugin(agent):
    listing = agent.http.get("/agent/tools").json()
    tools = {tool["name"]: tool for tool in listing["data"]}
    assert (tools["meet"]["owner"], tools["write_file"]["risk"], list(listing["problems"])) == (
        "extra-tools",
        "high",
        ["broken"],
    )
    assert tools["read_code_span"]["parameters"]["required"] == ["path", "start_line", "end_line"]
