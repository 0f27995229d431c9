namespace Hobgate;

/// <summary>
/// Everything that the bridge asks of Windows. States and statuses travel as the names of Windows' enums,
/// which gain members from one release to the next.
/// </summary>
internal interface IModel
{
    /// <summary>The package's family name, or null if the process has no package identity.</summary>
    string? PackageFamily { get; }

    /// <returns>A LimitedAccessFeatureStatus.</returns>
    string Unlock(string feature, string token, string attestation);

    /// <returns>An AIFeatureReadyState.</returns>
    string ReadyState();

    /// <returns>Null, or why the model could not be installed.</returns>
    Task<string?> Download();

    Task Load();

    /// <summary>A context with no history. The system prompt may be empty.</summary>
    IContext CreateContext(string system);
}

internal interface IContext : IDisposable
{
    /// <summary>The index in the prompt at which the context is full.</summary>
    ulong UsableLength(string prompt);

    /// <summary>Calls <paramref name="onPiece"/> from any thread. Ends only once the model has stopped.</summary>
    Task<Outcome> Generate(
        string prompt, float? temperature, float? topP, Action<string> onPiece, CancellationToken cancel);
}

/// <param name="Status">A LanguageModelResponseStatus.</param>
internal sealed record Outcome(string Status, string Text, string? Detail);
