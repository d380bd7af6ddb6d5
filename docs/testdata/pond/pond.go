// Package pond has the signatures of github.com/alitto/pond/v2 v2.7.3 that
// the manual uses, so that go.mod need not require that module.
package pond

type ResultPool[R any] interface {
	StopAndWait()
	SubmitErr(task func() (R, error)) ResultTask[R]
}

type ResultTask[R any] interface {
	Wait() (R, error)
}

func NewResultPool[R any](maxConcurrency int) ResultPool[R] { return nil }
