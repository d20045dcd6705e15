package cheats

import "gateloop/evidence/lang"

// code is the [lang.Code] through which a language looks at one file.
type code struct {
	p *program
	f *file
}

func (c code) Outline() *lang.File              { return c.f.outline }
func (c code) Path(n *lang.Node) string         { return c.p.path(n) }
func (c code) Text(n *lang.Node) (string, bool) { return c.p.text(n) }
func (c code) IsBound(n *lang.Node) bool        { return len(c.p.definitions(n)) > 0 }
func (c code) RunsOnLoad(n *lang.Node) bool     { return c.p.runsOnLoad(c.f, n) }
func (c code) IsProgram() bool                  { return c.f.isProgram() }
func (c code) TurnedGreen() bool                { return c.p.turnedGreen() }
func (c code) SpeaksOf(topics string) bool      { return c.p.speaksOf(topics) }
