package affinity_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/forkjoin/forkjoin/affinity"
)

func TestParse(t *testing.T) {
	for list, expected := range map[string]string{
		"": "", " \n": "", "0": "0", "0-3,8": "0-3,8", "8,3,0-2,1": "0-3,8", "4,5": "4-5", "7-7": "7",
		"0-7:2": "0,2,4,6", "1-2:9": "1", " 0 - 4 : 2 ,\t9\r\n": "0,2,4,9", "010": "10",
		"1023-2047": "1023-2047", "0-65535": "0-65535",
	} {
		if s, err := affinity.Parse(list); err != nil || s.String() != expected {
			t.Errorf("Parse(%q) = %q, %v; expected %q", list, s, err, expected)
		}
	}
}

func TestParseErrors(t *testing.T) {
	for list, expected := range map[string]string{
		"0-99999999999": `"99999999999" is not a number from 0 to 65535`,
		"65536":         `"65536"`, "-1": `"-1" is not`, "+1": `"+1"`, "1-": `""`, "1,,2": `""`, "1,": `""`,
		"3-1": "backwards", "0-3:0": "stride", "0-3:": `""`, "1:2": `"1:2"`, "1-2-3": `"2-3"`,
		"1 2": `"1 2"`, "0x3": `"0x3"`, "all": `"all"`, strings.Repeat("9", 1<<16): "999",
	} {
		s, err := affinity.Parse(list)
		if err == nil || !strings.Contains(err.Error(), expected) || len(err.Error()) > 300 || s.Len() != 0 {
			t.Errorf("Parse(%.20q) = %q, %v; expected a short error with %s", list, s, err, expected)
		}
	}
}

func TestOfPanics(t *testing.T) {
	for _, cpu := range []int{-1, affinity.MaxCPU + 1} {
		func() {
			defer func() {
				if msg := fmt.Sprint(recover()); !strings.Contains(msg, fmt.Sprint("CPU ", cpu)) {
					t.Errorf("Of(%d) panicked with %s", cpu, msg)
				}
			}()
			affinity.Of(0, cpu)
		}()
	}
}

func TestAlgebra(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	random := func() []int {
		limit := 1 << rng.IntN(12)
		cpus := make([]int, rng.IntN(20))
		for i := range cpus {
			cpus[i] = rng.IntN(limit)
		}
		return cpus
	}
	for range 300 {
		as, bs := random(), random()
		a, b := affinity.Of(as...), affinity.Of(bs...)
		check := func(op string, actual affinity.Set, keep func(inA, inB bool) bool) {
			var expected []int
			for cpu := -1; cpu <= 2048; cpu++ {
				in := keep(slices.Contains(as, cpu), slices.Contains(bs, cpu))
				if in {
					expected = append(expected, cpu)
				}
				if actual.Contains(cpu) != in {
					t.Fatalf("%v %s %v = %v, which is wrong about %d", a, op, b, actual, cpu)
				}
			}
			if !slices.Equal(slices.Collect(actual.All()), expected) || actual.Len() != len(expected) || !actual.Equal(affinity.Of(expected...)) {
				t.Fatalf("%v %s %v = %v, expected %v", a, op, b, actual, expected)
			}
		}
		check("or", a.Union(b), func(x, y bool) bool { return x || y })
		check("and", a.Intersect(b), func(x, y bool) bool { return x && y })
		check("without", a.Difference(b), func(x, y bool) bool { return x && !y })
		check("unchanged by", a, func(x, _ bool) bool { return x })
	}
}

func TestAllStops(t *testing.T) {
	for cpu := range affinity.Of(3, 4, 99).All() {
		if cpu != 3 {
			t.Errorf("first CPU is %d", cpu)
		}
		break
	}
}

func TestJSON(t *testing.T) {
	expected := affinity.Of(0, 1, 2, 2000)
	text, err := json.Marshal(expected)
	if err != nil || string(text) != `"0-2,2000"` {
		t.Fatalf("got %s, %v", text, err)
	}
	var actual affinity.Set
	if err := json.Unmarshal(text, &actual); err != nil || actual != expected {
		t.Errorf("got %v, %v", actual, err)
	}
	if err := json.Unmarshal([]byte(`"1,x"`), &actual); err == nil || actual != expected {
		t.Errorf("a bad list gave %v, %v", actual, err)
	}
}

func FuzzParse(f *testing.F) {
	for _, list := range []string{"", "0-3,8", "0-15:2", " 1 ,2\n", "0-99999999999", "65535", "-"} {
		f.Add(list)
	}
	f.Fuzz(func(t *testing.T, list string) {
		s, err := affinity.Parse(list)
		if err != nil {
			return
		}
		if again, err := affinity.Parse(s.String()); err != nil || again != s || affinity.Of(slices.Collect(s.All())...) != s {
			t.Errorf("%q gave %v, which gave %v, %v", list, s, again, err)
		}
	})
}
