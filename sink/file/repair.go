package file

import (
	"bytes"
	"io"
	"os"
)

// takeBack removes what a failed write left in the file. If others may be
// appending it cannot be cut off, so the unfinished line becomes spaces, behind
// which the next line is still whole.
func (o *output) takeBack(written []byte) error {
	end, err := o.file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	editor, err := os.OpenFile(o.path, os.O_WRONLY, 0) // the appending file cannot write in place
	if err != nil {
		return err
	}
	defer editor.Close()
	info, err := editor.Stat()
	if err != nil || !os.SameFile(info, o.info) || info.Size() < end {
		return err
	}
	unfinished := len(written) - bytes.LastIndexByte(written, '\n') - 1
	_, err = editor.WriteAt(bytes.Repeat([]byte{' '}, unfinished), end-int64(unfinished))

	defer o.close() // trying for the exclusive lock gives up the shared one
	if tryLock(o.file, exclusive) && o.atPath() && o.size == end {
		return editor.Truncate(end - int64(len(written)))
	}
	return err
}

// endOpenLine adds a newline to a file that someone left in the middle of a
// line, unless another sink has it open and may be writing that line.
func (o *output) endOpenLine() {
	if o.info.Size() > 0 && endsMidLine(o.path) && tryLock(o.file, exclusive) && endsMidLine(o.path) {
		_, _ = o.file.WriteString("\n") // if this fails, so does the next write
	}
}

func endsMidLine(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var last [1]byte
	if _, err = file.Seek(-1, io.SeekEnd); err == nil {
		_, err = file.Read(last[:])
	}
	return err == nil && last[0] != '\n'
}
