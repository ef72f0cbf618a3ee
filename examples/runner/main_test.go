package main

func Example() {
	main()
	// Output: succeeded We have 120 bolts.
}
