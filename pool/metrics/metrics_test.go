package metrics_test

import (
	"encoding/json"
	"errors"
	"expvar"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/metrics"
)

func Example() {
	p := pool.Common()
	expvar.Publish("pool", metrics.Var(p))
	http.Handle("GET /metrics", metrics.Handler(p))
}

func newTestPool(t *testing.T, name string) (p *pool.Pool, runTask func()) {
	p, err := pool.New(pool.Config{Name: name, Parallelism: 3})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close() })
	return p, func() {
		if err := p.Run(t.Context(), func(*pool.Worker) error { return nil }); err != nil {
			t.Fatal(err)
		}
	}
}

func TestVarIsCurrentJSON(t *testing.T) {
	const name = "a \"b\"\n</script>"
	p, runTask := newTestPool(t, name)
	v := metrics.Var(p)
	runTask()
	type view struct {
		Name, State, Pin   string
		Parallelism, Tasks int
	}
	var got view
	err := json.Unmarshal([]byte(v.String()), &got)
	if expected := (view{name, "running", p.Stats().Pin.String(), 3, 1}); err != nil || got != expected {
		t.Errorf("got %+v and error %v, expected %+v", got, err, expected)
	}
}

func TestHandlerServesCurrentStats(t *testing.T) {
	a, runTask := newTestPool(t, "a\"\\\n")
	b, _ := newTestPool(t, "b")
	handler, w := metrics.Handler(a, b, b), httptest.NewRecorder()
	runTask()
	handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	const expected = `# TYPE forkjoin_tasks_total counter
forkjoin_tasks_total{pool="a\"\\\n"} 1
forkjoin_tasks_total{pool="b"} 0
forkjoin_tasks_total{pool="b#2"} 0
`
	if !strings.Contains(w.Body.String(), expected) || !strings.HasPrefix(w.Header().Get("Content-Type"), "text/plain; version=0.0.4") {
		t.Errorf("got %v\n%s\nexpected plain text with\n%s", w.Header(), w.Body, expected)
	}
}

func TestEveryNumberInStatsIsPublished(t *testing.T) {
	for field := range reflect.TypeFor[pool.Stats]().Fields() {
		var s pool.Stats
		switch v := reflect.ValueOf(&s).Elem().FieldByIndex(field.Index); v.Interface().(type) {
		case int:
			v.SetInt(12345)
		case uint64:
			v.SetUint(12345)
		default:
			continue
		}
		var text strings.Builder
		if err := metrics.WritePrometheus(&text, s); err != nil || !strings.Contains(text.String(), "} 12345\n") {
			t.Errorf("%s is not published (error %v)", field.Name, err)
		}
	}
}

func TestWriteErrorIsReturned(t *testing.T) {
	r, w := io.Pipe()
	r.Close()
	if err := metrics.WritePrometheus(w, pool.Stats{}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v, expected %v", err, io.ErrClosedPipe)
	}
}

func TestNilPoolIsRejectedAtTheCall(t *testing.T) {
	defer func() {
		if v := recover(); !strings.Contains(fmt.Sprint(v), "nil Pool") {
			t.Errorf("got panic %v, expected one about a nil Pool", v)
		}
	}()
	metrics.Handler(nil)
}
