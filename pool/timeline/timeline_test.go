package timeline_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"testing"

	"github.com/forkjoin/forkjoin/pool/timeline"
)

func TestWriteTrace(t *testing.T) {
	const name = "\"},\n</script>\\\x00"
	tl := &timeline.Timeline{Pool: name, Dropped: 4, Events: []timeline.Event{
		{Kind: timeline.Task, Start: 1500, End: 4001, Worker: 3, Caller: true, CPU: 7},
		{Kind: timeline.Steal, Start: 2000, End: 2000, Node: 1, CPU: 2, Victim: 3},
		{Kind: timeline.Park, Start: 3000, End: 5000, Node: 1, CPU: 2},
	}}
	var text bytes.Buffer
	if err := tl.WriteTrace(&text); err != nil {
		t.Fatal(err)
	}
	type args = map[string]any
	type event struct {
		Ph, Name string
		Tid      int
		Ts, Dur  float64
		Args     args
	}
	var got struct {
		OtherData   struct{ Dropped int }
		TraceEvents []event
	}
	if err := json.Unmarshal(text.Bytes(), &got); err != nil {
		t.Fatalf("%v in\n%s", err, &text)
	}
	expected := []event{
		{"M", "process_name", 0, 0, 0, args{"name": name}},
		{"M", "thread_name", 2, 0, 0, args{"name": "caller 3, node 0"}},
		{"X", "task", 2, 1.5, 2.501, args{"cpu": 7.0}},
		{"M", "thread_name", 3, 0, 0, args{"name": "worker 0, node 1"}},
		{"i", "steal", 3, 2, 0, args{"cpu": 2.0, "victim": 3.0, "victim_node": 0.0}},
		{"X", "park", 3, 3, 2, args{"cpu": 2.0}},
	}
	if !reflect.DeepEqual(got.TraceEvents, expected) || got.OtherData.Dropped != 4 {
		t.Errorf("got  %+v\nexpected %+v, and 4 dropped", got, expected)
	}
}

func TestWriteErrorIsReturned(t *testing.T) {
	r, w := io.Pipe()
	r.Close()
	if err := new(timeline.Timeline).WriteTrace(w); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v, expected %v", err, io.ErrClosedPipe)
	}
}
