//go:build unix

package main

import (
	"context"
	"image"
	"image/png"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
)

// endless is hours of work: every pixel is in the set.
const endless = "?x=0&width=0.1&size=2048&iterations=100000"

func TestPictureMatchesASerialOne(t *testing.T) {
	p := start(t, "-timeout=1m")
	img, err := png.Decode(strings.NewReader(expected(t, p.pictures+"?size=+101+&y=0.1", http.StatusOK, "PNG")))
	if err != nil {
		t.Fatal(err)
	}
	v, pix := view{x: -0.5, y: 0.1, width: 3, size: 101, iterations: 500}, img.(*image.Gray).Pix
	if len(pix) != 101*101 || pix[0] == 0 || pix[len(pix)/2] != 0 {
		t.Fatal("expected 101 by 101 pixels, light in the corner and black in the middle")
	}
	for i, actual := range pix {
		if expected := v.shade(i%v.size, i/v.size); actual != expected {
			t.Fatalf("pixel %d is %d, expected %d", i, actual, expected)
		}
	}
	expected(t, p.admin+"/metrics", http.StatusOK, `forkjoin_tasks_total{pool="pictures"}`)
	expected(t, strings.Replace(p.pictures, "mandelbrot.png", "debug/pprof/", 1), http.StatusNotFound, "")
}

func TestBadQueries(t *testing.T) {
	p := start(t)
	for query, text := range map[string]string{
		"size=0":      `size is "0", expected 1 to 2048`,
		"size=big":    `size is "big"`,
		"x=NaN":       `x is "NaN", expected -4 to 4`,
		"timeout=1h":  "expected 1ms to 5s",
		"colour=blue": `"colour" is unknown`,
		"x=%zz":       "invalid URL escape",
	} {
		expected(t, p.pictures+"?"+query, http.StatusBadRequest, text)
	}
}

func TestDeadlineStopsTheWork(t *testing.T) {
	p := start(t)
	expected(t, p.pictures+endless+"&timeout=20ms", http.StatusGatewayTimeout, "within 20ms")
	p.waitUntil("an idle pool", func(v vars) bool { return v.Pool.Active+v.Pool.Queued == 0 })
}

func TestFullServerRefusesUntilAClientHangsUp(t *testing.T) {
	p := start(t, "-requests=1", "-timeout=1h")
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, p.pictures+endless, nil)
	if err != nil {
		t.Fatal(err)
	}
	go client.Do(req) //nolint:errcheck // it is to be cancelled
	p.waitUntil("a busy pool", func(v vars) bool { return v.Pool.Active > 0 })
	expected(t, p.pictures, http.StatusServiceUnavailable, "too many")
	expected(t, strings.Replace(p.pictures, "mandelbrot.png", "healthz", 1), http.StatusOK, "ok")
	expected(t, p.admin+"/debug/pprof/goroutine?debug=1", http.StatusOK, `{"pool":"pictures", "route":"GET /mandelbrot.png"}`)
	hangUp()
	p.waitUntil("a free place", func(vars) bool {
		status, _, _ := get(p.pictures + "?size=1")
		return status == http.StatusOK
	})
}

func TestShutdownAnswersAnAcceptedRequest(t *testing.T) {
	p := start(t)
	answered := make(chan string)
	go func() { answered <- expected(t, p.pictures+endless+"&timeout=300ms", http.StatusGatewayTimeout, "") }()
	p.waitUntil("the request", func(v vars) bool { return v.Accepted == 1 })
	p.terminate()
	<-answered
	if n := p.wait(); n != 1 {
		t.Errorf("%d requests accepted, expected 1", n)
	}
}

func TestDefaultsAreLoopback(t *testing.T) {
	o, err := parse(nil, io.Discard)
	if err != nil || !strings.HasPrefix(o.listen, "127.0.0.1:") || !strings.HasPrefix(o.admin, "127.0.0.1:") {
		t.Errorf("got %+v and error %v", o, err)
	}
}

func TestBadFlags(t *testing.T) {
	for arg, text := range map[string]string{"-timeout=0": "more than 0", "-requests=0": "at least 1", "-admin=": "host:port", "extra": `"extra"`, "-x": "-x"} {
		var stderr strings.Builder
		if _, err := parse([]string{arg}, &stderr); err == nil || !strings.Contains(stderr.String(), text) {
			t.Errorf("%s: got error %v and %q, expected %q", arg, err, &stderr, text)
		}
	}
}

func TestAddressInUse(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	var stderr strings.Builder
	address := taken.Addr().String()
	if status := run(t.Context(), []string{"-listen=127.0.0.1:0", "-admin", address}, &stderr); status != 1 || !strings.Contains(stderr.String(), address) {
		t.Errorf("got status %d and %q, expected 1 and the address", status, &stderr)
	}
}
