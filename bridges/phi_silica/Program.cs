using System.Text.Json;
using Hobgate;

if (args is not ([] or ["--pipe", _]))
{
    Console.Error.WriteLine("Usage: hobgate-windows-ai [--pipe NAME]. `hobgate serve` starts it when it is needed.");
    return 2;
}

try
{
    Serve(args is [_, var pipe] ? await Channel.OnPipe(pipe) : Channel.OnStandardStreams());
    return 0;
}
catch (Exception error) when (error is IOException or TimeoutException or JsonException)
{
    Console.Error.WriteLine($"hobgate-windows-ai: {error.Message}");
    return 1;
}

// This thread never calls Windows, so it sees the input close whatever the model is doing.
static void Serve(Channel channel)
{
    if (channel.Receive()?.Deserialize<Setup>(Channel.Json) is not { } setup)
    {
        return;
    }
    var model = new WindowsModel();
    var startup = new Startup(model, setup.Settings, channel);
    var requests = new Requests(model, channel, startup.Explain);
    _ = Task.Run(startup.Run);
    while (channel.Receive() is { } line)
    {
        switch (line.GetProperty("type").GetString())
        {
            case "chat":
                requests.Add(line.Deserialize<Chat>(Channel.Json)!);
                break;
            case "cancel":
                requests.Cancel(line.GetProperty("id").GetInt64());
                break;
        }
    }
}
