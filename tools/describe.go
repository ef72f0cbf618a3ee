package tools

// Describe checks the declarations of some tables as [NewGate] does, and returns
// their tools in the order of declaration. It needs no ledger, and runs no tool.
func Describe[V, T Session](tables ...Table[V, T]) ([]Info, error) {
	var infos []Info
	for _, decl := range tables {
		t, err := (&engine[V, T]{table: decl}).compile()
		if err != nil {
			return nil, err
		}
		for _, tool := range t.tools {
			infos = append(infos, tool.Info)
		}
	}
	return infos, nil
}
