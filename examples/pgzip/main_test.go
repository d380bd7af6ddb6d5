package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/forkjoin/forkjoin/pool"
)

func makeText(length int) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	var text []byte
	for len(text) < length {
		text = fmt.Appendf(text, "line %d\n", random.IntN(1000))
	}
	return text[:length]
}

func decompressWithLibrary(_ *testing.T, compressed io.Reader) ([]byte, error) {
	reader, err := gzip.NewReader(compressed)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

func decompressWithCommand(t *testing.T, compressed io.Reader) ([]byte, error) {
	if _, err := exec.LookPath("gzip"); err != nil {
		t.Skip(err)
	}
	command := exec.CommandContext(t.Context(), "gzip", "-d")
	command.Stdin = compressed
	return command.Output()
}

func TestOutputDecompressesToInput(t *testing.T) {
	for name, decompress := range map[string]func(*testing.T, io.Reader) ([]byte, error){
		"library": decompressWithLibrary, "command": decompressWithCommand,
	} {
		t.Run(name, func(t *testing.T) {
			for _, length := range []int{0, 1, 4095, 4096, 4097, 300_000} {
				text := makeText(length)
				var stdout, stderr bytes.Buffer
				if status := run([]string{"-block", "4"}, iotest.HalfReader(bytes.NewReader(text)), &stdout, &stderr); status != 0 {
					t.Fatalf("%d bytes: status %d: %s", length, status, &stderr)
				}
				if length > 4000 && stdout.Len() > length/2 {
					t.Errorf("%d bytes compressed to %d, expected at most half", length, stdout.Len())
				}
				if actual, err := decompress(t, &stdout); err != nil || !bytes.Equal(actual, text) {
					t.Errorf("%d bytes decompressed to %d that differ, with error %v", length, len(actual), err)
				}
			}
		})
	}
}

// An endlessReader counts the bytes that it has supplied.
type endlessReader struct{ byteCount atomic.Int64 }

func (r *endlessReader) Read(buffer []byte) (int, error) {
	r.byteCount.Add(int64(len(buffer)))
	return len(buffer), nil
}

type writerFunc func([]byte) (int, error)

func (write writerFunc) Write(data []byte) (int, error) { return write(data) }

func TestSlowOutputBoundsTheInputAndItsErrorEndsIt(t *testing.T) {
	const blockSize, memberCount = 64 << 10, 30
	var input endlessReader
	errFull := errors.New("disk full")
	writtenCount, limit := 0, 4*pool.Common().Parallelism()
	err := compressStream(writerFunc(func(member []byte) (int, error) {
		time.Sleep(2 * time.Millisecond)
		if bufferedCount := int(input.byteCount.Load()/blockSize) - writtenCount; bufferedCount > limit {
			t.Errorf("%d blocks are buffered, expected at most %d", bufferedCount, limit)
		}
		if writtenCount++; writtenCount == memberCount {
			return 0, errFull
		}
		return len(member), nil
	}), &input, gzip.BestSpeed, blockSize)
	if !errors.Is(err, errFull) {
		t.Errorf("error is %v, expected %v", err, errFull)
	}
}

func TestFailuresAreReported(t *testing.T) {
	for _, c := range []struct {
		args    string
		status  int
		message string
	}{
		{"", 1, "unexpected EOF"},
		{"-level 10", 2, "-level is 10"},
		{"-block 0", 2, "-block is 0"},
		{"-fast", 2, "-fast"},
		{"file.txt", 2, "file.txt"},
		{"-h", 0, "-level"},
	} {
		var stderr strings.Builder
		input := io.MultiReader(strings.NewReader("text"), iotest.ErrReader(io.ErrUnexpectedEOF))
		if status := run(strings.Fields(c.args), input, io.Discard, &stderr); status != c.status || !strings.Contains(stderr.String(), c.message) {
			t.Errorf("pgzip %s: status %d and %q, expected %d and %q", c.args, status, &stderr, c.status, c.message)
		}
	}
}
