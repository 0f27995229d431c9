namespace Hobgate;

/// <summary>
/// Passes on the pieces of one answer, and applies the stop strings and the limit that Windows lacks.
/// It holds back half a character, and text that may prove to be the start of a stop string.
/// </summary>
internal sealed class Answer(Chat chat, Action<string> send)
{
    private readonly string[] stops = [.. (chat.Stop ?? []).Where(stop => stop != "")];
    private readonly TaskCompletionSource<string> cut = new(TaskCreationOptions.RunContinuationsAsynchronously);
    private readonly Lock adding = new();
    private string received = "";
    private int sent;
    private long pieces;
    private bool closed;

    /// <summary>Gives the finish reason, if a stop string or the limit ends the answer before the model does.</summary>
    public Task<string> Cut => cut.Task;

    public void Add(string piece)
    {
        lock (adding)
        {
            if (closed || piece == "")
            {
                return;
            }
            // A piece is one token or more, so this never cuts an answer that is within the limit.
            if (++pieces > chat.MaxTokens)
            {
                CutAt(WholeCharacters(), "length");
                return;
            }
            received += piece;
            var starts = stops.Select(stop => received.IndexOf(stop, sent, StringComparison.Ordinal));
            if (starts.Where(start => start >= 0).ToArray() is [_, ..] found)
            {
                CutAt(found.Min(), "stop");
                return;
            }
            SendUpTo(Settled());
        }
    }

    /// <summary>Sends the rest of the answer from the result's text, since the result can overtake the last pieces.</summary>
    public void Complete(string whole)
    {
        lock (adding)
        {
            if (whole.StartsWith(received, StringComparison.Ordinal))
            {
                Add(whole[received.Length..]);
            }
            if (!closed)
            {
                SendUpTo(WholeCharacters());
            }
            closed = true;
        }
    }

    /// <summary>Ends the answer. Text that is held back or comes late is not sent.</summary>
    public void Close()
    {
        lock (adding)
        {
            closed = true;
        }
    }

    private void CutAt(int end, string reason)
    {
        SendUpTo(end);
        closed = true;
        cut.SetResult(reason);
    }

    private int WholeCharacters() =>
        received is [.., var last] && char.IsHighSurrogate(last) ? received.Length - 1 : received.Length;

    private int Settled()
    {
        for (var start = sent; start < received.Length; start++)
        {
            var tail = received[start..];
            if (stops.Any(stop => stop.StartsWith(tail, StringComparison.Ordinal)))
            {
                return start;
            }
        }
        return WholeCharacters();
    }

    private void SendUpTo(int end)
    {
        if (end > sent)
        {
            send(received[sent..end]);
            sent = end;
        }
    }
}
