namespace Hobgate;

/// <summary>Holds a conversation as the two strings that Windows takes.</summary>
internal sealed record Prompt(string System, string Text)
{
    // Near 40,000 characters, a system prompt is reported to crash the model's host process, which all apps share.
    private const int LongestSystem = 32_000;

    public static Prompt Of(Turn[] messages)
    {
        var system = string.Join("\n\n", messages.Where(turn => turn.Role == "system").Select(turn => turn.Content));
        if (system.Length > LongestSystem)
        {
            throw Failures.TooLong($"its system messages have {system.Length} characters, and the limit is {LongestSystem}");
        }
        var turns = messages.Where(turn => turn.Role != "system").ToArray();
        if (turns.All(turn => string.IsNullOrWhiteSpace(turn.Content)))
        {
            throw new BridgeError("invalid_input", "Windows' model needs a user message with some text in it.");
        }
        return new Prompt(system, turns is [{ Role: "user" } only] ? only.Content : Transcript(turns));
    }

    /// <summary>Writes earlier turns as text, because a context holds only answers that it made itself.</summary>
    private static string Transcript(Turn[] turns)
    {
        var said = turns.Select(turn => $"{(turn.Role == "user" ? "User" : "Assistant")}: {turn.Content}");
        return string.Join(
            "\n\n", ["This is a conversation so far.", .. said, "Write the assistant's next message, and nothing else."]);
    }
}
