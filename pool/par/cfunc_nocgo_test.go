//go:build !cgo || purego

package par

import (
	"fmt"
	"strings"
	"testing"
)

func TestRangeCSaysThatItNeedsCgo(t *testing.T) {
	defer func() {
		if actual := fmt.Sprint(recover()); !strings.Contains(actual, "CGO_ENABLED=1") {
			t.Errorf("panic %q, expected one that asks for cgo", actual)
		}
	}()
	RangeC(1, nil, nil)
}
