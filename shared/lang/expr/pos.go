package expr

import "fmt"

// Pos is a place in a file. Lines and columns count characters from 1; zero
// means that the place is the whole file.
type Pos struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

func (p Pos) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.File == "":
		return fmt.Sprintf("%d:%d", p.Line, p.Column)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Locator finds where a byte of some text was written. Quoting and folding
// mean that only the reader of the file can tell.
type Locator func(offset int) Pos

// Error is a fault in an expression, found when it is parsed or evaluated.
type Error struct {
	Pos     Pos
	Message string
}

func (e *Error) Error() string {
	if where := e.Pos.String(); where != "" {
		return where + ": " + e.Message
	}
	return e.Message
}
