//! Stencils on a grid whose planes are shared out among the ranks. A plane is the cells with the same first index.

use crate::step::{Call, Outcome, Step, Stop};
use crate::transfer::Routes;
use crate::{Plain, Result, Team};
use std::fmt;
use std::ops::Range;
use warpline::edge::Edge;
use warpline::prelude::*;
use warpline::{Axes, Closure, Item, View, Window};

impl Team {
    /// A grid of this `shape`, of which this rank has the `cells` whose first index is in `share(shape[0])`.
    pub fn grid<'a, T: Plain, const N: usize>(
        &'a self,
        cells: impl Into<DeviceSlice<'a, T>>,
        shape: [usize; N],
    ) -> TeamGrid<'a, T, N> {
        TeamGrid { team: self, cells: cells.into(), shape }
    }
}

/// A grid that is cut along its first axis, from [`Team::grid`].
#[derive(Clone, Copy, Debug)]
#[must_use = "nothing runs until a stencil is mapped"]
pub struct TeamGrid<'a, T, const N: usize> {
    team: &'a Team,
    cells: DeviceSlice<'a, T>,
    shape: [usize; N],
}

impl<'a, T: Plain, const N: usize> TeamGrid<'a, T, N> {
    /// Each of this rank's cells with its neighbours within radius `R`, on whichever ranks those are. `edge` says what
    /// lies outside the whole grid.
    pub fn stencil<const R: usize>(self, edge: impl Edge<T>) -> TeamStencil<'a, T, impl Edge<T>, N, R> {
        TeamStencil { grid: self, edge }
    }
}

/// The windows of a rank's cells, from [`TeamGrid::stencil`].
#[derive(Clone, Copy)]
#[must_use = "nothing runs until it is mapped"]
pub struct TeamStencil<'a, T, E, const N: usize, const R: usize> {
    grid: TeamGrid<'a, T, N>,
    edge: E,
}

impl<T, E, const N: usize, const R: usize> fmt::Debug for TeamStencil<'_, T, E, N, R> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("TeamStencil").field("shape", &self.grid.shape).finish_non_exhaustive()
    }
}

impl<T: Plain, E: Edge<T>, const N: usize, const R: usize> TeamStencil<'_, T, E, N, R>
where
    [usize; N]: Axes,
{
    /// Calls `function` on the window of each of this rank's cells, and collects the results. A window's position and
    /// border are those in the whole grid.
    ///
    /// The planes that need no other rank are computed while the neighbours' planes are under way. Meanwhile the other
    /// results hold their `Default`.
    pub fn map<U, F>(self, function: F) -> Result<DeviceVec<U>>
    where
        U: Item + Default + 'static,
        F: Fn(Window<T, N, R>) -> U + Closure,
    {
        let TeamGrid { team, cells, shape } = self.grid;
        let body = |step: &Step| {
            let slab = Slab::new(team, &shape, cells.len())?;
            let interior = if step.is_alone() { 0..shape[0] } else { R..slab.planes.len().saturating_sub(R) };
            let compute_interior = || self.interior(slab.planes.clone(), interior.clone(), function);
            if step.is_alone() || slab.total_cells == 0 {
                return Ok(compute_interior()?);
            }

            let mut results = None;
            let work = &mut || Ok(compute_interior().map(|interior| results = Some(interior))?);
            // SAFETY: both ends work out the routes from the shape and the radius, which are part of the call.
            let halo = unsafe { step.transfer_during(cells, &slab.halo_routes(team, R), work) }?;
            let mut results = results.expect("a transfer that succeeds has run its work");
            let first_rim = 0..R.min(slab.planes.len());
            let last_rim = first_rim.end.max(interior.end)..slab.planes.len();
            for rim in [first_rim, last_rim] {
                let rim = rim.start * slab.plane_cells..rim.end * slab.plane_cells;
                self.rim(&slab, &halo, rim.start, function, results.slice_mut(rim))?;
            }
            Ok(results)
        };
        team.step(Call::new::<T, (E, F)>(format_args!("stencil::<{R}>({shape:?})")), Some(cells.device()), body)
    }

    /// A tiled stencil over this rank's `planes`, which calls `function` only on the `interior` ones among them.
    fn interior<U: Item + Default + 'static>(
        &self,
        planes: Range<usize>,
        Range { start, end }: Range<usize>,
        function: impl Fn(Window<T, N, R>) -> U + Closure,
    ) -> warpline::Result<DeviceVec<U>> {
        let (mut shape, mut origin) = (self.grid.shape, [0; N]);
        (shape[0], origin[0]) = (planes.len(), planes.start);
        let windows = self.grid.cells.iter().into_grid(shape).stencil::<R>(self.edge);
        let is_inside = move |window: &Window<T, N, R>| (start..end).contains(&window.position()[0]);
        windows
            .map(move |window| if is_inside(&window) { function(window.with_origin(origin)) } else { U::default() })
            .collect()
    }

    /// Computes `results`, which belong to this rank's cells from `start` on. It takes their windows from a lazy copy of
    /// the whole grid, of which only the cells in this rank's planes and in its `halo` are ever read.
    fn rim<U: Item + 'static>(
        &self,
        slab: &Slab,
        halo: &DeviceVec<T>,
        start: usize,
        function: impl Fn(Window<T, N, R>) -> U + Closure,
        results: DeviceSliceMut<U>,
    ) -> warpline::Result<()> {
        let TeamGrid { cells, shape, .. } = self.grid;
        let (first, total) = (slab.planes.start * slab.plane_cells, slab.total_cells);
        let cell = move |(index, (own, halo)): (usize, (View<T>, View<T>))| {
            // Distances run forwards from the first own cell, and wrap round the end of the grid as the halo does.
            let distance = if index >= first { index - first } else { index + (total - first) };
            let side = halo.len() / 2;
            match distance.checked_sub(own.len()) {
                None => own[distance],
                Some(past_end) if past_end < side => halo[side + past_end],
                Some(_) => halo[side - (total - distance)],
            }
        };
        let whole = cells.device().range(0..total).with((cells, halo)).map(cell).into_grid(shape);
        whole.stencil::<R>(self.edge).skip(first + start).take(results.len()).map(function).write_to(results).map(drop)
    }
}

/// One rank's part of a grid.
struct Slab {
    planes: Range<usize>,
    total_planes: usize,
    plane_cells: usize,
    total_cells: usize,
}

impl Slab {
    fn new(team: &Team, shape: &[usize], own_cells: usize) -> Outcome<Self> {
        let cells_of = |sides: &[usize]| {
            let cells = sides.iter().try_fold(1usize, |cells, &side| cells.checked_mul(side));
            cells.ok_or_else(|| Stop::Own(format!("a grid of shape {shape:?} has more cells than a usize counts")))
        };
        let (planes, plane_cells, total_cells) = (team.share(shape[0]), cells_of(&shape[1..])?, cells_of(shape)?);
        let expected = planes.len() * plane_cells;
        if own_cells != expected {
            return Err(Stop::Own(format!(
                "it has {own_cells} cells, but its share {planes:?} of a grid of shape {shape:?} has {expected}"
            )));
        }
        Ok(Self { planes, total_planes: shape[0], plane_cells, total_cells })
    }

    /// Brings each rank the `radius` planes before its own, and then those after. They wrap round the grid's ends, and
    /// come from several ranks if a neighbour has too few.
    fn halo_routes(&self, team: &Team, radius: usize) -> Routes {
        let total = self.total_planes;
        let shares: Vec<Range<usize>> = team.ranks().map(|rank| team.share_of(rank, total)).collect();
        let mut routes = Routes::default();
        for (rank, share) in shares.iter().enumerate().filter(|(_, share)| !share.is_empty()) {
            let before = (1..=radius).rev().map(|distance| (share.start + total - distance % total) % total);
            for plane in before.chain((0..radius).map(|distance| (share.end + distance) % total)) {
                if self.planes.contains(&plane) {
                    let start = (plane - self.planes.start) * self.plane_cells;
                    routes.sends.push((rank, start..start + self.plane_cells));
                }
                if rank == team.rank() {
                    routes.receives.push((shares.partition_point(|share| share.end <= plane), self.plane_cells));
                }
            }
        }
        routes
    }
}
