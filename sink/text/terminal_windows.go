package text

import "golang.org/x/sys/windows"

// showsColor reports whether fd is a console, and has it act on escape sequences.
func showsColor(fd uintptr) bool {
	var mode uint32
	console := windows.Handle(fd)
	return windows.GetConsoleMode(console, &mode) == nil &&
		windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
