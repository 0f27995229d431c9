using System.Collections.Concurrent;

namespace Hobgate;

/// <summary>Answers requests one at a time, as Windows demands. The server bounds how many may wait.</summary>
internal sealed class Requests(IModel model, Channel channel, Func<Exception, string, BridgeError> explain)
{
    private static readonly TimeSpan StopTime = TimeSpan.FromSeconds(5);

    private readonly ConcurrentDictionary<long, CancellationTokenSource> open = new();
    private readonly SemaphoreSlim turn = new(1);

    public void Add(Chat chat) => _ = Serve(chat, (open[chat.Id] = new CancellationTokenSource()).Token);

    public void Cancel(long id) => _ = open.GetValueOrDefault(id)?.CancelAsync();

    private async Task Serve(Chat chat, CancellationToken cancel)
    {
        var hasTurn = false;
        try
        {
            var prompt = Prompt.Of(chat.Messages);
            await turn.WaitAsync(cancel);
            hasTurn = true;
            for (var choice = 0; choice < chat.N; choice++)
            {
                channel.Finish(chat.Id, choice, await Choose(chat, choice, prompt, cancel));
            }
            channel.Done(chat.Id);
        }
        catch (OperationCanceledException) when (cancel.IsCancellationRequested)
        {
            channel.Done(chat.Id);
        }
        catch (Exception error)
        {
            var failure = explain(error, "network_error");
            channel.Error(failure, failure.Fatal ? null : chat.Id);
            if (failure.Fatal)
            {
                return; // The turn is kept, so nothing else reaches the model before the server ends the bridge.
            }
        }
        open.TryRemove(chat.Id, out _);
        if (hasTurn)
        {
            turn.Release();
        }
    }

    /// <returns>The finish reason.</returns>
    private async Task<string> Choose(Chat chat, int choice, Prompt prompt, CancellationToken cancel)
    {
        var answer = new Answer(chat, text => channel.Text(chat.Id, choice, text));
        var stop = new CancellationTokenSource();
        var work = Task.Run(() => Generate(chat, prompt, answer, stop.Token), CancellationToken.None);
        try
        {
            await Task.WhenAny(work, answer.Cut).WaitAsync(cancel);
            return answer.Cut.IsCompleted ? await answer.Cut : Conclude(await work, answer);
        }
        finally
        {
            answer.Close();
            await Stop(work, stop);
        }
    }

    private async Task<Outcome> Generate(Chat chat, Prompt prompt, Answer answer, CancellationToken stop)
    {
        try
        {
            using var context = model.CreateContext(prompt.System);
            // This index is sometimes reported in UTF-8 bytes. Those are never fewer, so a prompt that fits is never refused.
            if (context.UsableLength(prompt.Text) < (ulong)prompt.Text.Length)
            {
                var characters = prompt.System.Length + prompt.Text.Length;
                throw Failures.TooLong($"its {characters} characters do not fit the model's context");
            }
            stop.ThrowIfCancellationRequested();
            return await context.Generate(prompt.Text, chat.Temperature, chat.TopP, answer.Add, stop);
        }
        catch (ArgumentException error)
        {
            throw new BridgeError("invalid_input", $"Windows refused the prompt or a parameter: {error.Message}");
        }
    }

    private static string Conclude(Outcome outcome, Answer answer)
    {
        switch (outcome.Status)
        {
            case "Complete":
                answer.Complete(outcome.Text);
                return answer.Cut.IsCompleted ? answer.Cut.Result : "stop";
            case "ResponseBlockedByContentModeration":
                return "content_filter";
            default:
                throw Failures.OfOutcome(outcome);
        }
    }

    /// <summary>The next generation may begin only once Windows has let go of this one.</summary>
    private static async Task Stop(Task work, CancellationTokenSource stop)
    {
        _ = stop.CancelAsync();
        await work.WaitAsync(StopTime).ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
        if (!work.IsCompleted)
        {
            throw new BridgeError("timeout", "Windows did not stop a cancelled answer, so its bridge was ended.")
            {
                Fatal = true,
            };
        }
    }
}
