// Package file appends events to files, as JSON lines or text, with rotation,
// compression and retention. [New] writes one file, and [NewTree] a file for
// each service, day or the like.
//
// By default a file is private to its owner and rotates at 100 MB, and nothing
// is compressed or deleted. Rotation renames app.log to a name such as
// app-2027-01-02T18-31-45.123456.log, with the time in UTC.
//
// Nothing is buffered: once Write returns, the lines survive any end of the
// process, though not a power cut. The file may be renamed, truncated or
// deleted at any time, and other sinks, in any process, may write and rotate
// it too. A write that fails, as on a full disk, leaves no part of a line.
//
// The package does not build on timberjack or lumberjack. They open a new file
// without O_APPEND, so that truncation leaves NUL bytes and a second writer
// overwrites lines, and they go on writing to a file that has been deleted.
package file
