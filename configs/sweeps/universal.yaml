base: universal
seeds: 10
