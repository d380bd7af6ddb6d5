package main

import (
	"cmp"
	"flag"
	"io"
	"os"

	"github.com/forkjoin/forkjoin/bench/internal/cli"
	"github.com/forkjoin/forkjoin/bench/internal/machine"
	"github.com/forkjoin/forkjoin/numa"
)

func drawTopology(args []string, stdout io.Writer) error {
	flags := flag.NewFlagSet("topo", flag.ContinueOnError)
	root := flags.String("root", "", "read a copy of another machine's sys and proc from this `directory`")
	if err := cli.Parse(flags, args, stdout, "Usage: fjbench topo [flags]"); err != nil {
		return err
	}
	var m machine.Machine
	var err error
	if *root == "" {
		if m, err = machine.Describe(); err != nil {
			return err
		}
	} else {
		if m.Topology, err = numa.Load(os.DirFS(*root)); err != nil {
			return cli.Usagef("-root is %q, expected a directory that holds sys and proc: %w", *root, err)
		}
		m.Allowed = cmp.Or(m.Topology.AllowedCPUs, m.Topology.CPUs())
	}
	_, err = io.WriteString(stdout, machine.Draw(m.Topology, m.Allowed))
	return err
}
