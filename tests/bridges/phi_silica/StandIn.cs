using System.Runtime.InteropServices;
using System.Text.Json;

namespace Hobgate;

/// <summary>What the stand-in does. A test writes it to script.json in the home folder.</summary>
internal sealed record Script
{
    public string? Family { get; init; } = "Hobgate.WindowsAI_publisher1234";
    /// <summary>If set, the model loads only after an unlock with this token.</summary>
    public string? Token { get; init; }
    public string State { get; init; } = "Ready";
    public string? DownloadProblem { get; init; }
    public ulong Usable { get; init; } = 14_000;
    /// <summary>With \u escapes, since JSON cannot carry half a character.</summary>
    public string[] Pieces { get; init; } = ["Hello", " there", "."];
    /// <summary>Text that is in the result, and whose piece comes too late.</summary>
    public string Late { get; init; } = "";
    public string Status { get; init; } = "Complete";
    /// <summary>The call that waits, for as long as the script says so.</summary>
    public string? Hold { get; init; }
    public bool IgnoreCancel { get; init; }
    /// <summary>HRESULTs that calls throw.</summary>
    public Dictionary<string, uint> Fail { get; init; } = [];
}

/// <summary>Stands in for Windows. It follows the script, and adds each call to calls.jsonl.</summary>
internal sealed class WindowsModel : IModel
{
    private static readonly string Home = Environment.GetEnvironmentVariable("USERPROFILE")!;
    private static readonly Lock Noting = new();
    private static int contexts;
    private string? unlockedWith;

    private static Script Script =>
        JsonSerializer.Deserialize<Script>(File.ReadAllText(Path.Combine(Home, "script.json")), Channel.Json)!;

    public string? PackageFamily => Script.Family;

    public string Unlock(string feature, string token, string attestation)
    {
        Note("unlock", new { feature, token, attestation });
        unlockedWith = token;
        return token == Script.Token ? "Available" : "Unavailable";
    }

    public string ReadyState()
    {
        Note("state", new { });
        return Script.State;
    }

    public Task<string?> Download()
    {
        Note("download", new { });
        return Task.FromResult(Script.DownloadProblem);
    }

    public async Task Load()
    {
        Note("load", new { });
        await Hold("load", CancellationToken.None);
        if (Script.Token is { } needed && unlockedWith != needed)
        {
            throw new UnauthorizedAccessException();
        }
    }

    public IContext CreateContext(string system)
    {
        Note("context", new { system });
        return Interlocked.Increment(ref contexts) == 1
            ? new Context()
            : throw new InvalidOperationException("Two contexts are open at once.");
    }

    private static void Note(string call, object with)
    {
        var line = JsonSerializer.Serialize(new { call, with, pid = Environment.ProcessId });
        lock (Noting)
        {
            File.AppendAllText(Path.Combine(Home, "calls.jsonl"), line + "\n");
        }
        if (Script.Fail.TryGetValue(call, out var result))
        {
            throw Marshal.GetExceptionForHR((int)result)!;
        }
    }

    private static async Task Hold(string call, CancellationToken cancel)
    {
        while (Script.Hold == call)
        {
            await Task.Delay(10, cancel);
        }
    }

    private sealed class Context : IContext
    {
        public ulong UsableLength(string prompt) => Math.Min((ulong)prompt.Length, Script.Usable);

        public async Task<Outcome> Generate(
            string prompt, float? temperature, float? topP, Action<string> onPiece, CancellationToken cancel)
        {
            var script = Script;
            Note("generate", new { prompt, temperature, top_p = topP });
            var pieces = Array.ConvertAll(script.Pieces, System.Text.RegularExpressions.Regex.Unescape);
            Array.ForEach(pieces, onPiece);
            try
            {
                await Hold("generate", script.IgnoreCancel ? CancellationToken.None : cancel);
            }
            catch (OperationCanceledException)
            {
                Note("cancelled", new { prompt });
                throw;
            }
            cancel.Register(() => onPiece(script.Late));
            return new Outcome(script.Status, string.Concat(pieces) + script.Late, "A detail from Windows.");
        }

        public void Dispose() => Interlocked.Decrement(ref contexts);
    }
}
