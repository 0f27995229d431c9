namespace Hobgate;

/// <summary>Unlocks, installs and loads the model, and then tells the server that it is ready, or why not.</summary>
internal sealed class Startup(IModel model, IReadOnlyDictionary<string, string> settings, Channel channel)
{
    private const string UsualFeature = "com.microsoft.windows.ai.languagemodel";
    private static readonly TimeSpan Heartbeat = TimeSpan.FromSeconds(10);

    private string unlockAdvice = "";

    public async Task Run()
    {
        try
        {
            Unlock(model.PackageFamily ?? throw Failures.NoIdentity());
            await Install();
            await Await(model.Load(), "loading", minutes: 10);
            channel.Ready();
        }
        catch (Exception error)
        {
            channel.Error(Explain(error, "unavailable_model"));
        }
    }

    /// <summary>Describes an exception for a client. An unknown kind gets <paramref name="code"/>.</summary>
    public BridgeError Explain(Exception error, string code) => error switch
    {
        BridgeError known => known,
        UnauthorizedAccessException => new("permission_denied", $"Windows denied access to its model. {unlockAdvice}"),
        _ => new(code, $"Windows AI failed with 0x{error.HResult:X8}: {error.Message}") { Fatal = true },
    };

    /// <summary>Tries to unlock the model. Not all need a token, so a failure counts only if access is then denied.</summary>
    private void Unlock(string family)
    {
        if (!settings.TryGetValue("laf_token", out var token))
        {
            unlockAdvice = $"If it needs an unlock token, set PHI_SILICA_LAF_TOKEN to one issued for {family}.";
            return;
        }
        var feature = settings.GetValueOrDefault("laf_feature_id", UsualFeature);
        var publisher = family[(family.LastIndexOf('_') + 1)..];
        var attestation =
            $"{publisher} has registered their use of {feature} with Microsoft and agrees to the terms of use.";
        string status;
        try
        {
            status = model.Unlock(feature, token, attestation);
        }
        catch (Exception error)
        {
            status = $"0x{error.HResult:X8}"; // The message might quote the token.
        }
        unlockAdvice = status is "Available" or "AvailableWithoutToken"
            ? "It is unlocked, so check the package's systemAIModels capability, and Windows' privacy settings."
            : $"PHI_SILICA_LAF_TOKEN did not unlock {feature} ({status}). Check that it was issued for {family}.";
    }

    private async Task Install()
    {
        var state = model.ReadyState();
        if (state == "NotReady" && settings.ContainsKey("download"))
        {
            var download = model.Download();
            await Await(download, "downloading", minutes: 120);
            if (await download is { } problem)
            {
                throw new BridgeError("unavailable_model", $"Windows could not install its model. {problem}".Trim());
            }
        }
        else if (state != "Ready")
        {
            throw Failures.OfState(state);
        }
    }

    /// <summary>Sends signs of life meanwhile, or the server would take the bridge for hung.</summary>
    private async Task Await(Task work, string stage, int minutes)
    {
        for (var waited = TimeSpan.Zero; waited.TotalMinutes < minutes; waited += Heartbeat)
        {
            channel.Progress(stage);
            if (await Task.WhenAny(work, Task.Delay(Heartbeat)) == work)
            {
                await work;
                return;
            }
        }
        throw new BridgeError("timeout", $"Windows was still {stage} its model after {minutes} minutes.");
    }
}
