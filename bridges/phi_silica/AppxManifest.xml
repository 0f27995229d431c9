<?xml version="1.0" encoding="utf-8"?>
<Package xmlns="http://schemas.microsoft.com/appx/manifest/foundation/windows10"
         xmlns:uap="http://schemas.microsoft.com/appx/manifest/uap/windows10"
         xmlns:uap5="http://schemas.microsoft.com/appx/manifest/uap/windows10/5"
         xmlns:desktop4="http://schemas.microsoft.com/appx/manifest/desktop/windows10/4"
         xmlns:rescap="http://schemas.microsoft.com/appx/manifest/foundation/windows10/restrictedcapabilities"
         xmlns:systemai="http://schemas.microsoft.com/appx/manifest/systemai/windows10"
         IgnorableNamespaces="uap uap5 desktop4 rescap systemai">
  <!-- An unlock token is tied to Name and Publisher. The build sets the architecture. -->
  <Identity Name="Hobgate.WindowsAI" Publisher="CN=Hobgate" Version="0.1.0.0" ProcessorArchitecture="arm64" />

  <Properties>
    <DisplayName>Hobgate bridge to Windows AI</DisplayName>
    <PublisherDisplayName>Hobgate</PublisherDisplayName>
    <Logo>Logo.png</Logo>
  </Properties>

  <Dependencies>
    <!-- With lower versions, Windows ignores the systemAIModels capability. -->
    <TargetDeviceFamily Name="Windows.Desktop" MinVersion="10.0.26100.0" MaxVersionTested="10.0.26300.0" />
    <PackageDependency Name="Microsoft.WindowsAppRuntime.2" MinVersion="2.6.5.0"
                       Publisher="CN=Microsoft Corporation, O=Microsoft Corporation, L=Redmond, S=Washington, C=US" />
  </Dependencies>

  <Resources>
    <Resource Language="en-us" />
  </Resources>

  <Applications>
    <Application Id="Bridge" Executable="hobgate-windows-ai.exe" EntryPoint="Windows.FullTrustApplication"
                 desktop4:Subsystem="console" desktop4:SupportsMultipleInstances="true">
      <uap:VisualElements DisplayName="Hobgate bridge to Windows AI" Description="Lets Hobgate use Windows' own model"
                          Square150x150Logo="Logo.png" Square44x44Logo="Logo.png" BackgroundColor="transparent"
                          AppListEntry="none" />
      <Extensions>
        <!-- Started through this alias, the program has the package's identity and its parent's input and output. -->
        <uap5:Extension Category="windows.appExecutionAlias">
          <uap5:AppExecutionAlias desktop4:Subsystem="console">
            <uap5:ExecutionAlias Alias="hobgate-windows-ai.exe" />
          </uap5:AppExecutionAlias>
        </uap5:Extension>
      </Extensions>
    </Application>
  </Applications>

  <Capabilities>
    <rescap:Capability Name="runFullTrust" />
    <systemai:Capability Name="systemAIModels" />
  </Capabilities>
</Package>
