using Microsoft.Windows.AI;
using Microsoft.Windows.AI.Text;
using Windows.ApplicationModel;

namespace Hobgate;

/// <summary>Makes every call to Windows. The tests replace this class with a stand-in, so decide nothing here.</summary>
internal sealed class WindowsModel : IModel
{
    private LanguageModel? model;

    public string? PackageFamily
    {
        get
        {
            try
            {
                return Package.Current.Id.FamilyName;
            }
            catch (InvalidOperationException)
            {
                return null;
            }
        }
    }

    public string Unlock(string feature, string token, string attestation) =>
        LimitedAccessFeatures.TryUnlockFeature(feature, token, attestation).Status.ToString();

    public string ReadyState() => LanguageModel.GetReadyState().ToString();

    public async Task<string?> Download()
    {
        var result = await LanguageModel.EnsureReadyAsync();
        return result.Status == AIFeatureReadyResultState.Success
            ? null
            : $"{result.ErrorDisplayText} {result.ExtendedError?.Message}";
    }

    public async Task Load() => model = await LanguageModel.CreateAsync();

    public IContext CreateContext(string system) =>
        new Context(model!, system == "" ? model!.CreateContext() : model!.CreateContext(system));

    private sealed class Context(LanguageModel model, LanguageModelContext context) : IContext
    {
        public ulong UsableLength(string prompt) => model.GetUsablePromptLength(context, prompt);

        public async Task<Outcome> Generate(
            string prompt, float? temperature, float? topP, Action<string> onPiece, CancellationToken cancel)
        {
            var options = new LanguageModelOptions();
            options.Temperature = temperature ?? options.Temperature;
            options.TopP = topP ?? options.TopP;
            var operation = model.GenerateResponseAsync(context, prompt, options);
            operation.Progress = (_, piece) => onPiece(piece);
            using var registration = cancel.Register(operation.Cancel);
            var result = await operation;
            return new Outcome(result.Status.ToString(), result.Text ?? "", result.ExtendedError?.Message);
        }

        public void Dispose() => context.Dispose();
    }
}
