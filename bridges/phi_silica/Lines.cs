namespace Hobgate;

// These are the lines of bridges/protocol.py that this bridge reads, with the fields that it uses.

internal sealed record Setup(Dictionary<string, string> Settings);

internal sealed record Turn(string Role, string Content);

internal sealed record Chat(
    long Id,
    Turn[] Messages,
    long? MaxTokens = null,
    float? Temperature = null,
    float? TopP = null,
    string[]? Stop = null,
    int N = 1);

/// <summary>Represents a failure that is sent as an error line. Clients read the message.</summary>
internal sealed class BridgeError(string code, string message) : Exception(message)
{
    public string Code { get; } = code;

    /// <summary>Gets whether the model is of no more use, so that the server must start a new bridge.</summary>
    public bool Fatal { get; init; }
}
