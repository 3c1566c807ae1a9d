"""The screen of `speechapp open FOLDER`."""
