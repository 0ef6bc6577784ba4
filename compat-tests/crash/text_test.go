package crash

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// text is real text that every machine with Go has: the source of the standard
// library, repeated until it is long enough. Each line is sent with its number.
type text struct {
	corpus [][]byte
	lines  int
}

func newText(t *testing.T, size int) *text {
	root := filepath.Join(strings.TrimSpace(rig.Run(t, exec.Command("go", "env", "GOROOT"))), "src")
	x := &text{}
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Ext(path) != ".go" {
			return err
		}
		source, err := os.ReadFile(filepath.Join(root, path))
		if utf8.Valid(source) && !bytes.ContainsAny(source, "\r\x00") {
			for line := range bytes.SplitSeq(source, []byte("\n")) {
				if len(line) > 0 && len(line) < 32<<10 {
					x.corpus = append(x.corpus, line)
				}
			}
		}
		return err
	}))
	for ; size > 0; x.lines++ {
		size -= len(x.line(x.lines))
	}
	return x
}

func (x *text) line(number int) []byte { return x.corpus[number%len(x.corpus)] }

func (x *text) reader() io.Reader {
	reader, writer := io.Pipe()
	go func() {
		out := bufio.NewWriterSize(writer, 64<<10)
		for number := range x.lines {
			line := append(strconv.AppendInt(out.AvailableBuffer(), int64(number), 10), ' ')
			_, _ = out.Write(append(append(line, x.line(number)...), '\n')) // Flush reports it.
		}
		writer.CloseWithError(out.Flush())
	}()
	return reader
}

// ledger collects what the members of a group print.
type ledger struct {
	text *text

	mutex sync.Mutex
	// numbers holds, by partition and offset, a line's number plus one.
	numbers           [partitions][]int32
	distinct, repeats int
	// rewinds counts how often each partition was read again from offset 0.
	rewinds [partitions]int
	// gate slows the readers once that many distinct records are in. It must not stop
	// them: a member that is blocked on its output takes no part in a rebalance.
	gate int
	err  error
}

// admit lets the members read at full speed until a share of the text is in.
func (l *ledger) admit(share float64) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.gate = int(share * float64(l.text.lines))
}

func (l *ledger) progress() (share float64, rewinds [partitions]int) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return float64(l.distinct) / float64(l.text.lines), l.rewinds
}

// read enters lines of the form PARTITION OFFSET NUMBER TEXT.
func (l *ledger) read(output io.Reader) {
	lines := bufio.NewScanner(output)
	lines.Buffer(make([]byte, 256<<10), 256<<10)
	for lines.Scan() {
		l.mutex.Lock()
		if err := l.enter(lines.Bytes()); l.err == nil {
			l.err = err
		}
		slowed := l.distinct >= l.gate
		l.mutex.Unlock()
		if slowed {
			time.Sleep(2 * time.Millisecond)
		}
	}
}

func (l *ledger) enter(line []byte) error {
	var fields [3]int
	for i := range fields {
		field, rest, _ := bytes.Cut(line, []byte(" "))
		value, err := strconv.Atoi(string(field))
		if err != nil {
			return err
		}
		fields[i], line = value, rest
	}
	partition, offset, number := fields[0], fields[1], fields[2]
	if !bytes.Equal(line, l.text.line(number)) {
		return fmt.Errorf("line %d came back as %q", number, line)
	}
	for len(l.numbers[partition]) <= offset {
		l.numbers[partition] = append(l.numbers[partition], 0)
	}
	switch seen := &l.numbers[partition][offset]; *seen {
	case 0:
		*seen = int32(number + 1)
		l.distinct++
	case int32(number + 1):
		l.repeats++
		if offset == 0 {
			l.rewinds[partition]++
		}
	default:
		return fmt.Errorf("offset %d of partition %d held line %d, then line %d", offset, partition, *seen-1, number)
	}
	return nil
}

// requireComplete checks that every line was read, once, in order per partition.
func (l *ledger) requireComplete(t *testing.T) {
	require.NoError(t, l.err)
	seen := make([]bool, l.text.lines+1)
	for partition, numbers := range l.numbers {
		require.NotEmpty(t, numbers, "partition %d", partition)
		last := int32(0)
		for offset, number := range numbers {
			if number <= last || seen[number] {
				t.Fatalf("offset %d of partition %d is missing, repeated or out of order", offset, partition)
			}
			last, seen[number] = number, true
		}
	}
	require.Equal(t, l.text.lines, l.distinct)
}
