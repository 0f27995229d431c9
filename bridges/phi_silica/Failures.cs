namespace Hobgate;

/// <summary>Translates Windows' states and statuses into the gateway's errors.</summary>
internal static class Failures
{
    public static BridgeError NoIdentity() => new(
        "unavailable_model",
        "The Windows AI bridge has no package identity. Register its package, and let Hobgate start it through "
        + "its execution alias, not by the path of the built program. See bridges/phi_silica/README.md.");

    public static BridgeError OfState(string state)
    {
        var advice = state switch
        {
            "NotReady" => "It is not installed. Set HOBGATE_WINDOWS_AI_DOWNLOAD=1 and restart Hobgate, "
                + "to let Windows download it (gigabytes).",
            "NotSupportedOnCurrentSystem" or "NotCompatibleWithSystemHardware" =>
                "This PC cannot run it. Use another model, such as local:default.",
            "DisabledByUser" => "It is turned off. Turn it on in Windows' settings.",
            "CapabilityMissing" => "The bridge's package lacks the systemAIModels capability. Register it again.",
            "OSUpdateNeeded" => "It needs a newer Windows. Run Windows Update.",
            _ => "The bridge does not know this state.",
        };
        return new BridgeError("unavailable_model", $"Windows' model is not available ({state}). {advice}");
    }

    public static BridgeError OfOutcome(Outcome outcome) => outcome.Status switch
    {
        "PromptLargerThanContext" => TooLong("it does not fit the model's context"),
        "PromptBlockedByContentModeration" =>
            new("invalid_input", "Windows' content moderation blocked the prompt. Reword it, or use another model."),
        "UnsupportedLanguage" or "LanguageMismatch" =>
            new("invalid_input", $"Windows' model cannot take this language ({outcome.Status}). Use another model."),
        "BlockedByPolicy" =>
            new("permission_denied", "A policy on this PC blocks Windows' model. Ask its administrator."),
        _ => new("network_error", $"Windows' model gave no whole answer ({outcome.Status}). {outcome.Detail}".Trim()),
    };

    public static BridgeError TooLong(string why) =>
        new("context_length_exceeded", $"The prompt is too long: {why}. Shorten it, or use another model.");
}
