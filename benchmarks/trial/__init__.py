"""What the commands in the folder above share. docs/trial.md describes them.

Filling a folder:   catalog, mechanisms, payloads, layers, attention, quantized, linalg, tsv
Running it:         stages, processes, results, summary; probes/ and rivals/ are child processes
Reporting:          tables, chart, page
Counting:           counting, machine_code, traffic

Everything that a filled folder runs needs only Python's own library, but for the optional
libraries that probes/ and rivals/ try.
"""
