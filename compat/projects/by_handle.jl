# Loads FFTW with ccall, as FFTW.jl does, and prints a few bins of a transform, for check_handles.
const fftw = "libfftw3.so.3"
const side = 96

array = zeros(ComplexF64, side, side)
axes = [side 1 1; side side side]'
plan = ccall((:fftw_plan_guru64_dft, fftw), Ptr{Cvoid},
             (Cint, Ptr{Int}, Cint, Ptr{Int}, Ptr{ComplexF64}, Ptr{ComplexF64}, Cint, Cuint),
             2, collect(axes), 0, C_NULL, array, array, -1, 64)
for turn in 1:3
    array .= reshape([cis(turn * index^2) for index in 1:side^2], side, side)
    # A task has a stack of its own.
    wait(Threads.@spawn ccall((:fftw_execute_dft, fftw), Cvoid,
                              (Ptr{Cvoid}, Ptr{ComplexF64}, Ptr{ComplexF64}), plan, array, array))
    println(round.(array[1:4], digits=6))
end
ccall((:fftw_destroy_plan, fftw), Cvoid, (Ptr{Cvoid},), plan)
