"""This package reaches Windows' own language model, through the C# bridge in bridges/phi_silica."""
