using System.IO.Pipes;
using System.Text;
using System.Text.Json;
using System.Text.Json.Serialization;

namespace Hobgate;

/// <summary>Carries the lines to and from the server. Any thread may send.</summary>
internal sealed class Channel(Stream input, Stream output)
{
    public static readonly JsonSerializerOptions Json = new()
    {
        PropertyNamingPolicy = JsonNamingPolicy.SnakeCaseLower,
        DefaultIgnoreCondition = JsonIgnoreCondition.WhenWritingNull,
        RespectRequiredConstructorParameters = true,
    };

    private static readonly TimeSpan ConnectTime = TimeSpan.FromSeconds(30);

    private readonly StreamReader reader = new(input, new UTF8Encoding(false));
    private readonly Lock writing = new();

    public static Channel OnStandardStreams()
    {
        Console.SetOut(Console.Error);
        return new Channel(Console.OpenStandardInput(), Console.OpenStandardOutput());
    }

    /// <summary>Serves the pipe to one client. Gives up if none comes, since the server may have died.</summary>
    public static async Task<Channel> OnPipe(string name)
    {
        // On a pipe that is not asynchronous, Windows makes a write wait for the read in progress.
        var options = PipeOptions.Asynchronous | PipeOptions.CurrentUserOnly | PipeOptions.FirstPipeInstance;
        var pipe = new NamedPipeServerStream(name, PipeDirection.InOut, 1, PipeTransmissionMode.Byte, options);
        await pipe.WaitForConnectionAsync().WaitAsync(ConnectTime);
        return new Channel(pipe, pipe);
    }

    /// <returns>The next line, or null once the server is gone.</returns>
    public JsonElement? Receive()
    {
        try
        {
            return reader.ReadLine() is { } line ? JsonSerializer.Deserialize<JsonElement>(line) : null;
        }
        catch (IOException)
        {
            return null;
        }
    }

    public void Ready() => Send(new { type = "ready" });

    public void Progress(string stage) => Send(new { type = "progress", stage });

    public void Text(long id, int choice, string text) => Send(new { type = "text", id, text, choice });

    public void Finish(long id, int choice, string reason) => Send(new { type = "finish", id, reason, choice });

    public void Done(long id) => Send(new { type = "done", id });

    public void Error(BridgeError error, long? id = null) =>
        Send(new { type = "error", code = error.Code, message = error.Message, id });

    private void Send<T>(T line)
    {
        byte[] bytes = [.. JsonSerializer.SerializeToUtf8Bytes(line, Json), (byte)'\n'];
        lock (writing)
        {
            try
            {
                output.Write(bytes);
                output.Flush();
            }
            catch (IOException)
            {
                // The server is gone. Receive sees that too, and the program ends.
            }
        }
    }
}
