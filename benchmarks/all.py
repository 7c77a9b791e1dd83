"""Run every benchmark. Nothing else should be using the machine."""

import accuracy
import commands
import environments
import fitting
import stops

if __name__ == "__main__":
    for benchmark in (stops, accuracy, environments, commands, fitting):
        print(f"\n## {benchmark.__doc__.splitlines()[0]}\n", flush=True)
        benchmark.main()
