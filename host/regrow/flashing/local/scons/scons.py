"""Starts the SCons that pip installed, in place of the one from PlatformIO's registry."""

from SCons.Script import Main

Main.main()
