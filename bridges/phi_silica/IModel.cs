namespace Hobgate;

/// <summary>
/// Declares everything that the bridge asks of Windows. States and statuses travel as the names of Windows' enums,
/// which gain members from one release to the next.
/// </summary>
internal interface IModel
{
    /// <summary>Gets the package's family name, or null if the process has no package identity.</summary>
    string? PackageFamily { get; }

    /// <returns>The name of a LimitedAccessFeatureStatus.</returns>
    string Unlock(string feature, string token, string attestation);

    /// <returns>The name of an AIFeatureReadyState.</returns>
    string ReadyState();

    /// <returns>Null, or why the model could not be installed.</returns>
    Task<string?> Download();

    Task Load();

    /// <summary>Creates a context with no history. The system prompt may be empty.</summary>
    IContext CreateContext(string system);
}

internal interface IContext : IDisposable
{
    /// <summary>Returns the index in the prompt at which the context is full.</summary>
    ulong UsableLength(string prompt);

    /// <summary>Calls <paramref name="onPiece"/> from any thread. Ends only once the model has stopped.</summary>
    Task<Outcome> Generate(
        string prompt, float? temperature, float? topP, Action<string> onPiece, CancellationToken cancel);
}

/// <param name="Status">The name of a LanguageModelResponseStatus.</param>
internal sealed record Outcome(string Status, string Text, string? Detail);
