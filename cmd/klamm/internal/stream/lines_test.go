package stream

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

func readLines(input io.Reader, framing Framing) (lines []string, err error) {
	for reader := (&lineReader{Input: Input{Reader: input, Framing: framing, MaxBytes: 1 << 10}}); ; {
		line, err := reader.next()
		if errors.Is(err, io.EOF) {
			return lines, nil
		} else if err != nil {
			return lines, err
		}
		lines = append(lines, string(line))
	}
}

func TestLinesAreTheSameHoweverTheInputArrives(t *testing.T) {
	for _, c := range []struct {
		framing Framing
		input   string
		want    []string
		failure error
	}{
		{Lines, "", nil, nil},
		{Lines, "\ufeff", nil, nil},
		{Lines, "\xff", []string{"\xff"}, nil},
		{Lines, "\ufeffa\r\n\r\n\nb\r", []string{"a", "", "", "b"}, nil},
		{Lines, "a\rb\r\r\nc\rd", []string{"a\rb\r", "c\rd"}, nil},
		{Lines, "\ufeffcaf\xe9 \ufffd\n", []string{"caf\xe9 \ufffd"}, nil},
		{Lines, "\xff\xfe\n\x01\r\x00\n\x00\x3d\xd8\x00\xde", []string{"Ċ", "😀"}, nil},
		{Lines, "\xfe\xff\x00a\x00\n", []string{"a"}, nil},
		{Lines, "\xff\xfea\x00\n\x00\x3d\xd8b\x00\n\x00", []string{"a", "\ufffdb"}, nil},
		{Lines, "\xff\xfea\x00\n\x00b", []string{"a", "\ufffd"}, nil},
		{Lines, "\xff\xfe\x00\x00a\x00\x00\x00", []string{"\x00a\x00"}, nil},
		{Lines, "a\rb\r", nil, errBareReturns},
		{JavaLines, "a\rb\r\r\nc\n\rd\r\r", []string{"a", "b", "", "c", "", "d", ""}, nil},
		{WholeText, "\ufeffa\r\nb\r\n", []string{"a\r\nb\r\n"}, nil},
		{WholeBytes, "\xff\xfea\r\n", []string{"\xff\xfea\r\n"}, nil},
	} {
		for _, input := range []io.Reader{strings.NewReader(c.input), iotest.OneByteReader(strings.NewReader(c.input))} {
			lines, err := readLines(input, c.framing)
			require.ErrorIs(t, err, c.failure, "%q", c.input)
			require.Equal(t, c.want, lines, "%q", c.input)
		}
	}
}

func TestAShortFirstLineDoesNotWaitForTheNext(t *testing.T) {
	later := errors.New("read beyond the first line")
	lines, err := readLines(io.MultiReader(strings.NewReader("1\n"), iotest.ErrReader(later)), Lines)
	require.Equal(t, []string{"1"}, lines)
	require.ErrorIs(t, err, later)
}
