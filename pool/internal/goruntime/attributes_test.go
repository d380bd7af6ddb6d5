package goruntime

import (
	"context"
	"crypto/fips140"
	"fmt"
	"maps"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync"
	"testing"

	"github.com/forkjoin/forkjoin/numa/numatest"
)

// makeLabeled returns the attributes of a goroutine that has the given labels.
func makeLabeled(keysAndValues ...string) (a Attributes) {
	pprof.Do(context.Background(), pprof.Labels(keysAndValues...), func(context.Context) { a = LoadAttributes() })
	return a
}

func listLabels(a Attributes) map[string]string {
	labels, _ := a.split()
	values := make(map[string]string)
	pprof.ForLabels(labelContext{context.Background(), labels}, func(key, value string) bool {
		values[key] = value
		return true
	})
	return values
}

func TestStoredLabelsShowInProfiles(t *testing.T) {
	runWithAndWithoutLayout(t, func(t *testing.T) {
		isInProfile := func() bool {
			var profile strings.Builder
			if err := pprof.Lookup("goroutine").WriteTo(&profile, 1); err != nil {
				t.Fatal(err)
			}
			return strings.Contains(profile.String(), `# labels: {"from":"test"}`)
		}
		StoreAttributes(makeLabeled("from", "test"))
		afterStore := isInProfile()
		StoreAttributes(Attributes{})
		if afterClear := isInProfile(); !afterStore || afterClear {
			t.Errorf("the label is in the profile: %t after storing it, %t after clearing it", afterStore, afterClear)
		}
	})
}

func TestAttributesCarryTheFIPSBypass(t *testing.T) {
	requireLayout(t)
	if !numatest.Subprocess(t, "GODEBUG=fips140=only") {
		return
	}
	labeler := Labeler{Key: "pool", Value: "p"}
	var unlabeled, labeled Attributes
	fips140.WithoutEnforcement(func() { unlabeled, labeled = LoadAttributes(), makeLabeled("request", "7") })
	runtime.GC() // only the tagged pointer refers to the label set
	for _, a := range []Attributes{unlabeled, labeled, labeler.AddLabel(unlabeled), labeler.AddLabel(labeled)} {
		StoreAttributes(a)
		if fips140.Enforced() || LoadAttributes() != a {
			t.Errorf("after storing %v, Enforced() = %t and LoadAttributes() = %v", a, fips140.Enforced(), LoadAttributes())
		}
		StoreAttributes(labeler.AddLabel(Attributes{}))
		if !fips140.Enforced() {
			t.Error("Enforced() = false after storing attributes without the bypass")
		}
	}
	if labels := listLabels(labeled); labels["request"] != "7" {
		t.Errorf("the labels are %v, expected request=7", labels)
	}
}

func TestAddLabelAddsOrReplacesOneLabel(t *testing.T) {
	labeler := Labeler{Key: "pool", Value: "p"}
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for i := range len(labeler.cache) { // enough to evict entries
				id := fmt.Sprint(i)
				expected := map[string]string{"request": id, "pool": "p"}
				plain := makeLabeled("request", id)
				for _, a := range []Attributes{plain, makeLabeled("request", id, "pool", "other")} {
					if actual := listLabels(labeler.AddLabel(a)); !maps.Equal(actual, expected) {
						t.Errorf("the labels are %v, expected %v", actual, expected)
					}
				}
				if len(listLabels(plain)) != 1 || LoadAttributes() != (Attributes{}) {
					t.Error("AddLabel changed its argument or the goroutine's labels")
				}
			}
		})
	}
	wg.Wait()
}

func TestAddLabelReusesLabelSets(t *testing.T) {
	labeler := Labeler{Key: "pool", Value: "p"}
	for _, a := range []Attributes{{}, makeLabeled("request", "7")} {
		labeled := labeler.AddLabel(a)
		if listLabels(labeled)["pool"] != "p" || labeler.AddLabel(a) != labeled || labeler.AddLabel(labeled) != labeled {
			t.Errorf("AddLabel(%v) lacks the label or is not stable", a)
		}
	}
}
