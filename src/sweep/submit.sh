# The lines above give tasks, throttle and submit, which reads name and log.
# An array's indices must stay below MaxArraySize, so a larger sweep is several arrays.
limit=$(scontrol show config 2>/dev/null | sed -n 's/^MaxArraySize *= *//p')
most=$((${limit:-1001} > 1 ? ${limit:-1001} - 1 : 1))
unset SBATCH_ARRAY_INX
offset=0 arrays='' cluster=''
while [ "$offset" -lt "$tasks" ]; do
    count=$((tasks - offset < most ? tasks - offset : most))
    name=modsched log=shard-%a.log
    [ "$offset" -eq 0 ] || log=shard-$offset+%a.log
    job=$(submit ${cluster:+"$cluster"} --parsable "--array=1-$count$throttle" shard.sh "$offset")
    case $job in *\;*) cluster=--clusters=${job#*;} ;; esac
    echo "Submitted job array ${job%%;*}"
    offset=$((offset + count)) arrays=$arrays:${job%%;*}
done
# The merge runs however the shards end, so that it can name the missing ones.
name=modsched-merge log=merge.log
submit ${cluster:+"$cluster"} "--dependency=afterany$arrays" "$@" merge.sh
