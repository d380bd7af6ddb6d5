package main

import (
	"strings"
	"testing"

	"github.com/forkjoin/forkjoin/bench/internal/protocol"
)

func TestChecksums(t *testing.T) {
	for name, setUp := range program() {
		t.Run(name, func(t *testing.T) {
			workload, _, _ := strings.Cut(name, "/")
			if testing.Short() && workload != "nqueens" && workload != "wake" {
				t.Skip("the protocol fixes a large input")
			}
			if actual, expected := setUp().RunOnce(), protocol.Checksums[workload]; actual != expected {
				t.Errorf("checksum %d, expected %d", actual, expected)
			}
		})
	}
}
