"""Landscapes from a steady state and time-lapse tracks.

From the measurements to the answers:

    timelapse/     what every use of tracks shares: the cell cycle, usable points, resamples
    diffusion/     D and its coordinate; beside it, `growth` and the microscope's gain (`calibration`)
    inference/     a landscape from those and a flow sample; `building` makes one from a given mixture
    numerics/      the equations on a grid: wells, first passage, Fokker-Planck and Langevin
    landscape      the Landscape, with its `description` and `saving`
    rates          switching rates and waiting times
    relaxation/    the course of a sort; `sorting` reads a measured one, and `two_state` fits it
    analysis       all of these in one result; `demo` simulates data for it
"""
