package thread

import "testing"

func TestTitle(t *testing.T) {
	for _, c := range [][3]string{
		{"io", "/n0/c1", "io/n0/c1"},
		{"forkjoin-common", "/n1/c127", "forkjoi/n1/c127"},
		{"a\n\x00b", "/n0", "a__b/n0"},
		{"ééééééé", "/n10", "ééééé/n10"},
		{"pool", "/n1023/c1048575", "/n1023/c1048575"},
	} {
		if actual := Title(c[0], c[1]); actual != c[2] {
			t.Errorf("Title(%q, %q) is %q, expected %q", c[0], c[1], actual, c[2])
		}
	}
}
