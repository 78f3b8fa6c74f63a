# A packet load that fails ends the program with 0, which drops. This seed's policy does not allow that.
# seed 3556916445
.hook socket
    mov r6, r1
    ldabsh 34
    mov r0, 2
    exit
