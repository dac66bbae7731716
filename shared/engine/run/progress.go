package run

// Progress is a server's last word on a call in flight. It is kept only in the
// memory of the process that made the call.
type Progress struct {
	Done    float64
	Total   float64
	Message string
}

// Progress gives the function that hears the progress of the call at a path.
func (r *Run) Progress(path string) func(done, total float64, message string) {
	return func(done, total float64, message string) { r.progress.Store(path, &Progress{done, total, message}) }
}

// Progressed gives what the call at a path last reported, or nil.
func (r *Run) Progressed(path string) *Progress {
	last, _ := r.progress.Load(path)
	p, _ := last.(*Progress)
	return p
}
