from syclops.cli import main

main(prog_name="syclops")
